// The hub plays the internet: each cloud network's router has an uplink on this bridge.
export const INTERNET = { bridge: "internet", gateway: "198.18.1.1", prefixLength: 24 };

export const PUBLIC_RANGES = {
  aws: "203.0.113.0/24",
  openstack: "198.51.100.0/24",
  hcloud: "192.0.2.0/24",
};
