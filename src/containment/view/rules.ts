import picomatch from 'picomatch'

type Test = (path: string) => boolean

/** What the policy's lists say of a path. */
export interface PathRules {
  isSecret: Test
  startsUp: Test
  isCi: Test
  /** A folder that gives start-up files their meaning, such as `.github`. */
  leadsToStartUp: Test
  isHookSetting: Test
  /** Text for a model, which counts as untrusted if it has changed since a program ran. */
  isInstruction: Test
  /** Other people's code, such as `node_modules`. */
  isForeign: Test
}

/** Whether the test holds for whatever is in the folder. */
export const holdsFor = (test: Test, folder: string) => test(`${folder}/-`)

export function pathRulesOf(list: (name: string) => string[]): PathRules {
  const matching = (...names: string[]): Test => {
    const patterns = names.flatMap(list)
    // The same options as `glob` has in a condition.
    const sources = patterns.map((each) => picomatch.makeRe(each, { dot: true, windows: false }).source)
    const any = new RegExp(sources.join('|') || '(?!)', 'is')
    return (path) => any.test(path)
  }
  const isListed = matching('secretPaths', 'movedSecretPaths')
  return {
    // Another project's Interlock has keys and credentials too.
    isSecret: (path) => isListed(path) || path.includes('/.interlock/'),
    startsUp: matching('startUpPaths', 'movedStartUpPaths', 'hookSettings', 'movedHookSettings'),
    isCi: matching('ciPaths'),
    leadsToStartUp: matching('startUpParents'),
    isHookSetting: matching('hookSettings', 'movedHookSettings'),
    isInstruction: matching('instructionPaths'),
    isForeign: matching('foreignPaths'),
  }
}

/** A path as the rules should see it. A worktree under `.claude` is a project, and not that client's settings. */
export const seenFrom = (root: string, rules: PathRules) =>
  holdsFor(rules.startsUp, root) || holdsFor(rules.isForeign, root)
    ? (path: string) => `/project${path.slice(root.length)}`
    : (path: string) => path
