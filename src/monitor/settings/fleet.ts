export const fleetSettings = {}
