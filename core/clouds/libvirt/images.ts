// The distributions' own cloud images, and their logins.

const ubuntu = (version: string): string =>
  `https://cloud-images.ubuntu.com/releases/${version}/release/ubuntu-${version}-server-cloudimg-amd64.img`;

const debian = (version: number, codename: string): string =>
  `https://cloud.debian.org/images/cloud/${codename}/latest/debian-${version}-genericcloud-amd64.qcow2`;

export const knownImages: ReadonlyMap<string, string> = new Map([
  ["ubuntu-22.04", ubuntu("22.04")],
  ["ubuntu-24.04", ubuntu("24.04")],
  ["debian-12", debian(12, "bookworm")],
  ["debian-13", debian(13, "trixie")],
]);

const logins: readonly (readonly [RegExp, string])[] = [
  [/ubuntu|server-cloudimg/i, "ubuntu"],
  [/debian/i, "debian"],
  [/rocky/i, "rocky"],
  [/almalinux/i, "almalinux"],
  [/fedora/i, "fedora"],
  [/centos-stream|rhel/i, "cloud-user"],
  [/arch-linux/i, "arch"],
];

/** The URL or path that `image` stands for. */
export function imageSource(image: string): string {
  return knownImages.get(image) ?? image;
}

/** The login that an image's file name suggests. */
export function imageUser(image: string): string | undefined {
  const file = image.replace(/\?.*/, "").replace(/.*\//, "");
  return logins.find(([pattern]) => pattern.test(file))?.[1];
}
