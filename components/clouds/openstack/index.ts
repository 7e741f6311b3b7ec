export { OpenStackSite as default } from "./openstack-site";
