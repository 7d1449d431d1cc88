import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { expect, onTestFinished, test } from 'vitest'
import { Copies } from './copies.js'

test.each([
  ['aws s3 sync site s3://site', 'aws s3 sync COPY s3://site'],
  ['aws s3api put-object --body=fileb://site', 'aws s3api put-object --body=fileb://COPY'],
  ['gh release create site --title site site#Site', 'gh release create site --title site COPY#Site'],
  ['gh pr create -t site --template=site', 'gh pr create -t site --template=COPY'],
  ['gh api repos/a/b -f name=site -F text=@site', 'gh api repos/a/b -f name=site -F text=@COPY'],
  ['kubectl apply -n site -f site', 'kubectl apply -n site -f COPY'],
  ['kubectl create configmap site --from-file=site', 'kubectl create configmap site --from-file=COPY'],
])('a copy takes the place of the path alone in %s', async (line, expected) => {
  const folder = realpathSync(mkdtempSync(`${tmpdir()}/copies-`))
  const copies = new Copies(() => false)
  onTestFinished(async () => {
    rmSync(folder, { recursive: true })
    await copies.remove()
  })
  mkdirSync(`${folder}/site`)
  const words = await copies.inPlaceOf([`${folder}/site`], line.split(' '), folder)
  expect(words.join(' ').replace(/(?:\/[\w-]+)+\/site/g, 'COPY')).toBe(expected)
})
