/** The operations here can wait, so their route watches for the caller to leave. */
export const CALLS_PATH = '/calls/'

/** Where an operation is served. */
export function pathOf(operation: string): string {
  return `/${operation}`.startsWith(CALLS_PATH) ? `/${operation}` : `/api/${operation}`
}
