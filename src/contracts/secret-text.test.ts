import { expect, test } from 'vitest'
import { holdsNoSecret, isSecret, secretsIn } from './secret-text.js'

const RANDOM = 'q7Zk2Lw9Xc4Vb8Nm1Rt6Yh3Jd5Gf0PsAeUi'

test('a token or a private key is known by its form, and a made-up one is not', () => {
  const key = `-----BEGIN OPENSSH PRIVATE KEY-----\n${RANDOM}${RANDOM}\n`
  expect(secretsIn(`use ghp_${RANDOM} or\n${key}`)).toEqual([RANDOM + RANDOM, `ghp_${RANDOM}`])
  expect(secretsIn(`ghp_${'x'.repeat(36)} AKIAIOSFODNN7EXAMPLE "-----BEGIN PRIVATE KEY-----"`)).toEqual([])
})

test.each([
  ['PAY_KEY', 'made-up-1', true],
  ['DATABASE_URL', 'postgres://app:hunter2@db/app', true],
  ['ANYTHING', `ghp_${RANDOM}`, true],
  ['WEBHOOK_URL', `https://chat.example/${RANDOM}`, true],
  ['PAY_KEY', 'your-key-here', false],
  ['GIT_AUTHOR_NAME', 'Pat', false],
  ['SSH_AUTH_SOCK', '/run/agent', false],
  ['PWD', '/home/pat', false],
  ['MAX_TOKENS', '4096', false],
])('%s=%s is a secret: %s', (name, value, expected) => expect(isSecret(name, value)).toBe(expected))

test.each([
  ['', true],
  ['PORT=3000\r\nPAY_KEY=\r\n# A note\r\nAPI=https://api.example/v1\r\n', true],
  [
    'registry=https://registry.example/\nsave-exact=true\n//registry.example/:_authToken=$' + '{NPM_TOKEN}',
    true,
  ],
  ['default-cache-ttl 600\nenable-ssh-support\npinentry-program /usr/bin/pinentry\n', true],
  ['//registry.example/:_authToken=abc', false],
  ['PAY_KEY=made-up-1', false],
  ['# PAY_KEY=made-up-1', false],
  ['TRACKER=k9f2', false],
  ['machine a login b password c', false],
  ['hunter', false],
  ['db:5432:app:pat:hunter', false],
])('%j holds no secret: %s', (text, expected) => expect(holdsNoSecret(text)).toBe(expected))
