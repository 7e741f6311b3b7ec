// The whole SDK is slow to load, so only these parts of it are.
export * as compute from "@pulumi/openstack/compute";
export * as images from "@pulumi/openstack/images";
export * as loadbalancer from "@pulumi/openstack/loadbalancer";
export * as networking from "@pulumi/openstack/networking";
export { Provider } from "@pulumi/openstack/provider";
