export const recordSettings = {}
