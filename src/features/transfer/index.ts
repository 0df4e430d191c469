export { ownedBy, readCatalogue, type Catalogue, type CatalogueTable, type Owner } from "./catalogue.ts";
