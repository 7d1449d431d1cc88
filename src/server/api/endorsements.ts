export const endorsementOperations = {}
