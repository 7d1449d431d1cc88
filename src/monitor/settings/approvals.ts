export const approvalSettings = {}
