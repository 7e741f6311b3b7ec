// Only what versions 3 and 5 of the SDK have in common is used.
export * as compute from "@pulumi/openstack/compute";
export * as images from "@pulumi/openstack/images";
export * as loadbalancer from "@pulumi/openstack/loadbalancer";
export * as networking from "@pulumi/openstack/networking";
export { Provider } from "@pulumi/openstack/provider";
