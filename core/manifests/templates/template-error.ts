/** A mistake in a template. `file` is set where that is not the template that was asked for. */
export class TemplateError extends Error {
  constructor(
    message: string,
    readonly line: number,
    readonly file?: string | undefined,
  ) {
    super(message);
  }
}
