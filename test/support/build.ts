import { execFileSync } from 'node:child_process'

/** Tests run the real command, so it is built first. */
export default function build() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit', shell: process.platform === 'win32' })
}
