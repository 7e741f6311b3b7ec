export { LibvirtSite as default } from "./libvirt-site";
