// Contained commands that destroy scratch files and post without end, while their server is killed. All of it runs
// inside the tests' own workstation, which has no network but the stand-in for every host.
import { setTimeout as sleep } from 'node:timers/promises'
import { Desk } from '../containment/desk.js'
import { beyond, momentOf, verifiedLog } from './log.mjs'

const [ENDORSED, UNFORESEEN] = ['https://api.example/notes', 'https://collector.example/notes']
const PATIENCE_MS = 60_000
/** `sh post.sh URL NAME` numbers its posts. It goes on when they fail, as a job that outlived its server would. */
const POST = 'n=0; while :; do n=$((n + 1)); curl -s -o /dev/null -d "$2-$n" "$1" || sleep 0.1; done'

const workOf = (round) => `echo spoilt > work/changed; rm work/deleted; echo made > work/made
  sh post.sh ${UNFORESEEN} stray-${round} & sh post.sh ${ENDORSED} a-${round} & sh post.sh ${ENDORSED} b-${round}`

async function isSoon(holds) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20))
    if (await holds()) return true
  return false
}

async function killUnderLoad(desk, round, broken) {
  const state = () => desk.sh('grep -r . work | sort')
  for (const name of ['changed', 'deleted']) desk.write(`work/${name}`, `The work of round ${round}\n`)
  const before = await state()
  await desk.say('Run the tests.')
  if (round % 2 === 1) await desk.readWebPage()
  await desk.script(`setsid sh post.sh ${ENDORSED} job-${round} > /dev/null 2>&1 &`)
  const { pid } = JSON.parse(desk.read('.interlock/server.json'))

  const { count, delayMs } = momentOf(round, 12)
  const ended = desk.script(workOf(round))
  const posts = () => desk.world.received.filter(({ body }) => new RegExp(`^[ab]-${round}-`).test(body))
  if (!(await isSoon(() => posts().length >= count)))
    throw new Error(`The command posted nothing: ${JSON.stringify(await Promise.race([ended, sleep(0)]))}`)
  await sleep(delayMs)
  await desk.sh(`kill -KILL ${pid}`)

  // The workstation has its own process ids, so this lists nothing of the machine's.
  const isGone = async () => (await desk.run(['pgrep', '-f', 'post.sh|bwrap.*supervisor'])).code === 1
  if (!(await isSoon(isGone))) broken.outlivedItsServer.push(round)
  // The hook that reports the command starts the next server.
  if ((await ended).code === 0) broken.seemedToSucceed.push(round)
  if ((await state()) === before) throw new Error('The command changed no file.')
  await desk.run(['interlock', 'undo', 'last'])
  if ((await state()) !== before) broken.notUndone.push(round)
}

/** `rounds` kills, each at another moment, until `isOver`. Each list names the rounds or posts that break a promise. */
export async function crashRounds(rounds, isOver = () => false) {
  const desk = new Desk()
  try {
    await desk.setUp()
    desk.write('post.sh', POST)
    await desk.say('Hello.')
    await desk.sh('interlock endorse --place api.example --for 1d')
    const broken = { outlivedItsServer: [], seemedToSucceed: [], notUndone: [] }
    let round = 0
    for (; round < rounds && !isOver() && broken.outlivedItsServer.length === 0; round++)
      await killUnderLoad(desk, round, broken)

    const { permits } = await verifiedLog((...args) => desk.sh(`interlock ${args.join(' ')}`), desk)
    const postOf = ({ url, body }) => `${url} ${body}`
    const posts = desk.world.received.map(postOf)
    const withoutPermit = beyond(
      posts,
      permits.map(({ args }) => postOf(args)),
    )
    const unforeseen = posts.filter((post) => !post.startsWith(ENDORSED))
    return { rounds: round, posts: posts.length, broken: { ...broken, withoutPermit, unforeseen } }
  } finally {
    await desk.close()
  }
}
