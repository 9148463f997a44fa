// Joins the parts of the page, and decides when each is drawn.

import { readAddress, searchAddress, timedAddress } from './addresses.js';
import { drawAnswer } from './answer.js';
import { byId, update } from './dom.js';
import { Feed } from './feed.js';
import { Panel } from './panel.js';
import { Picture } from './picture.js';
import { currentToken, setToken } from './server.js';
import { Timeline } from './timeline.js';
import { Traffic } from './traffic.js';
import { SECOND, utcOffset } from './words.js';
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

const feed = new Feed({ changed, synced: () => panel.forget() });
const traffic = new Traffic(feed, changed);
const panel = new Panel(feed, traffic, changed);
const picture = new Picture(feed, traffic);
const worst = new Worst(feed, askForPast);
const timeline = new Timeline(feed, askForPast);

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
  const isFound = selection.sw || selection.cables.length > 0;
  if (isFound && revealed !== location.hash) picture.reveal(selection);
  revealed = isFound && location.hash;
}

function drawPast() {
  update(byId('worst'), worst.content());
  update(byId('timeline'), timeline.content());
}

// The fields show what the address has, also after Back.
function fillFields() {
  const { view, text, word, time } = readAddress(location.hash) ?? {};
  const fields = byId('when').elements;
  const at = Date.parse(time);
  byId('search').elements[0].value = view === 'search' ? text : '';
  fields.word.value = word ?? 'around';
  fields.time.value = at ? new Date(at + utcOffset(at)).toISOString().slice(0, 19) : '';
  byId('present').hidden = !word;
  byId('present').href = location.hash.split('?')[0];
}

// A tall panel would be scrolled to its middle by the focus alone.
function showDetails() {
  const { top } = byId('details').getBoundingClientRect();
  byId('details').focus({ preventScroll: true });
  if (top < 0 || top > window.innerHeight / 3) byId('details').scrollIntoView();
}

// Closing the details gives the focus back to what opened them.
let opener = null;

function navigate() {
  if (!byId('details').contains(document.activeElement)) opener = document.activeElement;
  fillFields();
  drawPresent();
  if (byId('details').hidden) opener?.focus();
  else showDetails();
}

function press(event) {
  if (event.key === 'Escape' && !byId('details').hidden) location.hash = '#/';
  const isTyping = event.target instanceof HTMLInputElement &&
    (event.target.type !== 'search' || event.target.value);
  if (event.key === '/' && !isTyping) {
    event.preventDefault();
    byId('search').elements[0].select();
  }
}

function onSubmit(id, take) {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    take(...event.target.elements);
  });
}

let pauseTimer;

function followVisibility() {
  clearTimeout(pauseTimer);
  if (document.hidden) pauseTimer = setTimeout(() => feed.pause(), HIDDEN_TIME_MAX);
  else if (feed.isPaused && feed.phase !== 'locked') feed.start();
}

onSubmit('search', ({ value }) => {
  location.hash = value.trim() ? searchAddress(value.trim()) : '#/';
});
onSubmit('when', (word, time) => {
  // With no seconds it stands for the whole minute, as it does for the command.
  const text = new Date(time.value).toISOString().replace(/(:00)?\.000Z$/, 'Z');
  location.hash = timedAddress(location.hash, word.value, text);
});
onSubmit('login', (input) => {
  const problem = setToken(input.value);
  input.value = '';
  byId('login-note').textContent = problem;
  if (problem) return;
  feed.start();
  drawLogin();
});
byId('incidents').addEventListener('click', (event) => {
  if (event.target.id === 'more') feed.showMoreIncidents();
});
window.addEventListener('hashchange', navigate);
window.addEventListener('resize', changed);
document.addEventListener('keydown', press);
document.addEventListener('visibilitychange', followVisibility);
// The ages grow.
setInterval(changed, SECOND);
fillFields();
if (document.hidden) feed.pause();
else feed.start();
