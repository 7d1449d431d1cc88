export const reachOperations = {}
