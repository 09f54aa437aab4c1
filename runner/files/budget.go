package files

import (
	"devspace/runner/api"
	"devspace/runner/api/clip"
)

// shareRoom divides room among items, given the size of each line of each item. The next line always goes
// to the item that has used the fewest bytes, so small items come whole and large ones split the rest.
// It returns how many lines each item gets, and the bytes left over.
func shareRoom(costs [][]int, room int) (counts []int, spare int) {
	counts, spare = make([]int, len(costs)), room
	used := make([]int, len(costs))
	for {
		next := -1
		for i, lines := range costs {
			if counts[i] < len(lines) && lines[counts[i]] <= spare && (next < 0 || used[i] < used[next]) {
				next = i
			}
		}
		if next < 0 {
			return counts, spare
		}
		cost := costs[next][counts[next]]
		counts[next]++
		used[next] += cost
		spare -= cost
	}
}

// shortenLabels keeps the path and the error message of one of count items from crowding out the results.
// Together the paths take at most a quarter of room, and the messages half.
func shortenLabels(path *string, failure *api.ItemError, count, room int) {
	*path = shorten(*path, room/count/4)
	if failure != nil {
		failure.Message = shorten(failure.Message, room/count/2)
	}
}

func shorten(text string, room int) string {
	if clip.Size(text) <= room {
		return text
	}
	return clip.Fit(text, room-len("…")) + "…"
}
