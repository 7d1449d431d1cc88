export interface Finding {
  status: 'ok' | 'warn' | 'fail'
  subject: string
  says: string
  fix?: string
}

export const fine = (subject: string, says: string): Finding => ({ status: 'ok', subject, says })

export function warning(subject: string, says: string, fix: string): Finding {
  return { status: 'warn', subject, says, fix }
}

export function failure(subject: string, says: string, fix: string): Finding {
  return { status: 'fail', subject, says, fix }
}
