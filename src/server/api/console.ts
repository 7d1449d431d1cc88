export const consoleOperations = {}
