export const fleetOperations = {}
