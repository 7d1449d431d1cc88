/** Calls that would go through if all of these places were endorsed. */
export interface Need {
  places: readonly string[]
  calls: number
}

/**
 * Picks, again and again, the further places that free the most calls for each place, up to a number of places.
 * Each step counts only the calls that it completes, so the counts add up.
 */
export function greedyCover(needs: readonly Need[], maxPlaces: number): Need[] {
  const steps: Need[] = []
  let open = needs
  for (let room = maxPlaces; ; ) {
    const offers = open
      .filter(({ places }) => places.length <= room)
      .map(({ places }) => {
        const freed = open.filter((need) => need.places.every((place) => places.includes(place)))
        return { places, calls: freed.reduce((sum, { calls }) => sum + calls, 0) }
      })
    const [best] = offers.sort((a, b) => b.calls / b.places.length - a.calls / a.places.length)
    if (!best) return steps
    steps.push(best)
    room -= best.places.length
    open = open
      .map(({ places, calls }) => ({ calls, places: places.filter((place) => !best.places.includes(place)) }))
      .filter(({ places }) => places.length > 0)
  }
}
