// Joins the parts of the page, and decides when each is drawn.

import { searchAddress } from './addresses.js';
import { drawAnswer, showMoreIncidents } from './answer.js';
import { byId } from './dom.js';
import { Feed } from './feed.js';
import { Panel } from './panel.js';
import { Past } from './past.js';
import { Picture } from './picture.js';
import { currentToken, setToken } from './server.js';
import { drawTimeline } from './timeline.js';
import { SECOND } from './words.js';
import { Worst } from './worst.js';

const HIDDEN_TIME_MAX = 5 * SECOND;
const PAST_DELAY = 50;

// Gives a function that asks for a drawing. After one, the page rests for twice as long as it
// took, so that it answers the keyboard in a storm of events.
function paced(paint, delay) {
  let isAsked = false;
  let restsUntil = 0;
  const run = () => {
    const began = performance.now();
    isAsked = false;
    paint();
    restsUntil = performance.now() + 2 * (performance.now() - began);
  };
  return () => {
    if (!isAsked) setTimeout(run, Math.max(restsUntil - performance.now(), delay));
    isAsked = true;
  };
}

const askForPresent = paced(drawPresent, 0);
const askForPast = paced(drawPast, PAST_DELAY);

function changed() {
  askForPresent();
  askForPast();
}

const past = new Past(changed);
const feed = new Feed({
  changed,
  synced: () => past.load(feed.now()),
  event: (event) => {
    past.add(event);
    panel.take(event);
  },
});
const panel = new Panel(feed, past, changed);
const picture = new Picture(feed);
const worst = new Worst(feed, changed);

function drawLogin() {
  const isLocked = feed.phase === 'locked';
  if (isLocked === !byId('login').hidden) return;
  byId('login').hidden = !isLocked;
  document.querySelector('main').hidden = isLocked;
  byId('login-note').textContent = currentToken() ? 'The server has refused that token.' : '';
  if (isLocked) byId('token').focus();
}

let revealed = null;

function drawPresent() {
  drawLogin();
  drawAnswer(feed);
  if (feed.phase === 'locked') return;
  const selection = panel.select();
  panel.draw();
  picture.draw(selection);
  if (panel.view && revealed !== location.hash) picture.reveal(selection);
  revealed = panel.view && location.hash;
}

function drawPast() {
  worst.draw(past);
  drawTimeline(past);
}

// Closing the details gives the focus back to what opened them.
let opener = null;

function navigate() {
  if (!byId('details').contains(document.activeElement)) opener = document.activeElement;
  panel.reset();
  drawPresent();
  (byId('details').hidden ? opener : byId('details'))?.focus();
}

function press(event) {
  if (event.key === 'Escape' && !byId('details').hidden) location.hash = '#/';
  if (event.key === '/' && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    byId('search').elements[0].select();
  }
}

function onSubmit(id, take) {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    take(event.target.elements[0]);
  });
}

let pauseTimer;

function followVisibility() {
  clearTimeout(pauseTimer);
  if (document.hidden) pauseTimer = setTimeout(() => feed.pause(), HIDDEN_TIME_MAX);
  else if (feed.phase === 'paused') feed.start();
}

onSubmit('search', ({ value }) => {
  location.hash = value.trim() ? searchAddress(value.trim()) : '#/';
});
onSubmit('login', (input) => {
  setToken(input.value.trim());
  input.value = '';
  feed.start();
  drawLogin();
});
byId('incidents').addEventListener('click', (event) => {
  if (event.target.id !== 'more') return;
  showMoreIncidents();
  changed();
});
window.addEventListener('hashchange', navigate);
window.addEventListener('resize', changed);
document.addEventListener('keydown', press);
document.addEventListener('visibilitychange', followVisibility);
// The ages grow.
setInterval(changed, SECOND);
if (document.hidden) feed.pause();
else feed.start();
