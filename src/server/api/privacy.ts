export const privacyOperations = {}
