# Untested: see docs/deploying.md.
FROM node:26-slim AS build
WORKDIR /opt/pmq
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:26-slim
COPY --from=build /opt/pmq/node_modules /opt/pmq/node_modules
COPY --from=build /opt/pmq/dist /opt/pmq/dist
RUN ln -s /opt/pmq/dist/pmq.js /usr/local/bin/pmq && install -d -o node -g node -m 700 /data
USER node
ENV PMQ_DATA=/data PMQ_HOST=0.0.0.0
VOLUME /data
EXPOSE 7467
HEALTHCHECK --interval=10s CMD ["node", "-e", "fetch('http://127.0.0.1:7467/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["pmq"]
CMD ["serve"]
