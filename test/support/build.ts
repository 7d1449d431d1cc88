import { execFileSync } from 'node:child_process'

/** Tests run the real command, so it is built first. */
export default function build() {
  // Tests give each command a temporary home, and these would lead it back to a real client.
  for (const name of ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'GEMINI_CLI_HOME', 'CLAUDE_CODE_ENTRYPOINT'])
    delete process.env[name]
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit', shell: process.platform === 'win32' })
}
