/** `part`, `seed`, `quick` and `profile`, as run.mjs hands them to a part's process. */
export const settings = JSON.parse(process.argv[2]?.startsWith('{') ? process.argv[2] : '{}')

export const sized = (full, quick) => (settings.quick ? quick : full)
