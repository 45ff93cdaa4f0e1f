// Entry point: builds the page from the embedded data.

const pageData = JSON.parse(document.getElementById("page-data").textContent);
const replays = [], fragmentLink = new FragmentLink(replays);
document.querySelectorAll(".replay").forEach((section, index) =>
  replays.push(new Replay(section, pageData.replays[index], (replay) => fragmentLink.updateFragment(replay))));
document.querySelectorAll(".chart").forEach((figure, index) => drawChart(figure, pageData.charts[index]));
if (pageData.comparison) new ComparisonView(document.getElementById("comparison"), pageData.comparison);
if (pageData.team) buildTeamModel(document.getElementById("team-model"), pageData.team);
document.addEventListener("keydown", (event) => handleShortcut(event, replays));
fragmentLink.applyFragment();
