/** A kind of machine, by its cloud and the settings of a node there. */
export interface MachineType {
  readonly cloud: string;
  readonly settings: Readonly<Record<string, unknown>>;
}

/** As its cloud advertises it. */
export interface MachineSize {
  readonly cores: number;
  readonly memoryMiB: number;
}
