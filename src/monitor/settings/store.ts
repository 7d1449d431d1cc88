export const storeSettings = {}
