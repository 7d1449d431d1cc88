import { execFile } from 'node:child_process'

const TITLE = 'Interlock'
const PATIENCE_MS = 15_000

const APPLESCRIPT = ['on run argv', `display notification (item 1 of argv) with title "${TITLE}"`, 'end run']
const POWERSHELL = [
  'Add-Type -AssemblyName System.Windows.Forms, System.Drawing',
  '$icon = New-Object System.Windows.Forms.NotifyIcon',
  '$icon.Icon = [System.Drawing.SystemIcons]::Information',
  '$icon.Visible = $true',
  `$icon.ShowBalloonTip(8000, '${TITLE}', $env:INTERLOCK_NOTICE, 'Info')`,
  'Start-Sleep 8',
  '$icon.Dispose()',
].join('; ')

/** The text is data to each program, and never part of a script. */
export function desktopCommand(platform: NodeJS.Platform, text: string) {
  if (platform === 'darwin')
    return { program: 'osascript', args: [...APPLESCRIPT.flatMap((line) => ['-e', line]), '--', text] }
  // PowerShell reads whatever follows -Command as more script, so there the text goes by the environment.
  if (platform === 'win32') {
    const args = ['-NoProfile', '-NonInteractive', '-Command', POWERSHELL]
    return { program: 'powershell.exe', args, env: { INTERLOCK_NOTICE: text } }
  }
  return {
    program: 'notify-send',
    args: ['--', TITLE, text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')],
  }
}

/** Many machines have no desktop, and the hold waits all the same, so a failure is ignored. */
export function notifyDesktop(text: string): void {
  const { program, args, env } = desktopCommand(process.platform, text)
  execFile(
    program,
    args,
    { env: { ...process.env, ...env }, timeout: PATIENCE_MS, windowsHide: true },
    () => {},
  )
}
