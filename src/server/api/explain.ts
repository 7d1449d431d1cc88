export const explainOperations = {}
