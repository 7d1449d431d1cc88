import { test } from 'vitest'
import { DRIVERS } from './drivers.js'
import { needsClients, Person } from './person.js'

// Side by side, since each waits out the hook's deadline.
test.concurrent.for(Object.values(DRIVERS))(
  '$name runs nothing while the server hangs, or is gone and cannot start',
  { timeout: 240_000 },
  async (driver, context) => {
    const clientsFolder = needsClients(context)
    const person = new Person(driver)
    const { station } = person
    context.onTestFinished(() => station.close())
    await person.setUp(clientsFolder)
    const model = person.ask()
    await model.call(...driver.shell('touch before'))
    const { pid } = JSON.parse(station.read('.interlock/server.json'))

    await station.sh(`kill -STOP ${pid}`)
    context
      .expect(await model.call(...driver.shell('touch hanging')))
      .toContain('Interlock could not check this')
    station.write('interlock.yaml', 'upstreams: [')
    await station.sh(`kill -KILL ${pid}`)
    context
      .expect(await model.call(...driver.shell('touch gone')))
      .toContain('Interlock could not check this')
    context.expect(['before', 'hanging', 'gone'].map(station.has)).toEqual([true, false, false])
  },
)
