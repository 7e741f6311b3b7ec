export { HetznerSite as default } from "./hetzner-site";
