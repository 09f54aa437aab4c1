// Shows each <time> in the Owner's own zone and language.

const relative = new Intl.RelativeTimeFormat([], {numeric: 'auto', style: 'short'});
const clock = {hour: '2-digit', minute: '2-digit'};

function dated(date) {
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : 'numeric';
  return date.toLocaleString([], {year, month: 'short', day: 'numeric', ...clock});
}

function ago(date) {
  const minutes = Math.floor((Date.now() - date) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return relative.format(-minutes, 'minute');
  return minutes < 24 * 60 ? relative.format(-Math.floor(minutes / 60), 'hour') : dated(date);
}

const styles = {
  ago,
  clock: date => date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString([], clock) : dated(date),
};

export function showTimes(root) {
  for (const time of root.querySelectorAll('time[datetime]')) {
    const date = new Date(time.dateTime), text = (styles[time.dataset.style] ?? dated)(date);
    if (time.textContent !== text) Object.assign(time, {title: date.toLocaleString(), textContent: text});
  }
}
