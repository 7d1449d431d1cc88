import type { WrittenUpstream } from './upstream-of.js'
import { section, yamlText } from './yaml-text.js'

export interface DeploymentChoices {
  upstreams: Record<string, WrittenUpstream | { local: true }>
  observe?: boolean
  data?: string
}

export function deploymentText({ upstreams, observe, data = '.interlock' }: DeploymentChoices): string {
  return yamlText('interlock', [
    section('This file may hold secrets: keep it out of version control. The policy holds none.', {
      policy: 'policy.yaml',
      data,
    }),
    section(
      '"enforce" holds or denies what the rules say. "observe" only records it: see "interlock observed".',
      { mode: observe ? 'observe' : 'enforce' },
    ),
    section(
      'Where the tools are. A server gets no environment but the one written here.\n' +
        `\${NAME} is filled in from Interlock's environment, and $$ is one dollar sign.`,
      { upstreams },
    ),
  ])
}
