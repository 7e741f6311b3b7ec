// What can be told from an image's name, which every cloud chooses for itself.

const logins: readonly (readonly [RegExp, string])[] = [
  [/ubuntu/i, "ubuntu"],
  [/debian/i, "debian"],
  [/rocky/i, "rocky"],
  [/alma/i, "almalinux"],
  [/centos|rhel/i, "cloud-user"],
  [/fedora(?!.*coreos)/i, "fedora"],
];

export function loginOf(image: string): string | undefined {
  return logins.find(([pattern]) => pattern.test(image))?.[1];
}

/** Lets `ubuntu-24.04` find "Ubuntu 24.04 LTS" too. The pattern is in Go's syntax. */
export function loosePattern(image: string): string | undefined {
  if (!/^[a-z]+(-[a-z]+)*-\d+(\.\d+)*$/.test(image)) return undefined;
  return `(?i)^${image.replaceAll(".", "\\.").replaceAll("-", "[-_ ]*")}($|\\D)`;
}
