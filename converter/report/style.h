#pragma once

namespace rt::converter::report {

/// A colour is a class that sets --c. Each precision of a LayerOutcome names one.
constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2230; --soft: #5d6778;
  --line: #e2e5ea; --red: #d23c3c }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a202a; --ink: #e4e8ef; --soft: #98a3b4; --line: #2d3543;
    --red: #f06a6a }
}
.static, .kept { --c: #3d82dd } .dynamic { --c: #1ba99a } .blocks { --c: #8d6be0 }
.stored { --c: #cf66a8 } .source { --c: #62a8c9 } .float { --c: #e8a033 }
.other { --c: #8d97a8 } .lasting { --c: #9d8cd6 } .pale { --c: #8d97a855 }
.good { --c: #2fa565 } .bad { --c: var(--red) } .alarm { color: var(--red) }

body { max-width: 1140px; margin: 0 auto; padding: 28px 20px; background: var(--page);
  color: var(--ink); font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { margin: 0 0 18px; font-size: 26px; overflow-wrap: anywhere }
h2 { margin: 0 0 4px; font-size: 18px }
h3 { margin: 20px 0 0; font-size: 15px }
p { margin: 0 0 10px; color: var(--soft) }
header p { margin: 0 }
small { display: block; color: var(--soft); font-size: 12px }
a { color: inherit; text-decoration: none }
a:hover { text-decoration: underline }
code, .name { font: 12.5px/1.6 ui-monospace, monospace; overflow-wrap: anywhere }
code { white-space: nowrap }

section, dl div { padding: 16px 20px; background: var(--card); border: 1px solid var(--line);
  border-radius: 10px }
section { margin-top: 14px }
section > p:last-child { margin: 0 }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(170px, 1fr)); gap: 14px;
  margin: 0 }
dt { color: var(--soft) }
dd { margin: 0; font-size: 26px; font-weight: 600 }
dd small { font-weight: 400 }

table { width: 100%; border-collapse: collapse }
th { position: sticky; top: 0; background: var(--card); color: var(--soft); font-size: 12px;
  text-align: left; white-space: nowrap }
th, td { padding: 6px 14px 6px 0; vertical-align: top }
td { border-top: 1px solid var(--line) }
tr { scroll-margin-top: 40vh }
tr:target { background: #e8a03330 }
.index { color: var(--soft) }
.figure { white-space: nowrap }
.wide { width: 40% }
#layers td:nth-child(2) { min-width: 160px }

.bar { display: block; min-width: 56px; height: 5px; margin: 2px 0; background: var(--line);
  border-radius: 3px; overflow: hidden }
.bar.cut { background: var(--red) }
.bar i { display: block; height: 100%; background: var(--c) }
.key { white-space: nowrap }
.key i { display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 50%;
  background: var(--c) }
.keys { display: flex; flex-wrap: wrap; gap: 0 18px }

.chart { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 1fr); gap: 24px }
.worst { margin: 0; padding: 0; list-style: none }
.worst li { display: grid; grid-template-columns: minmax(0, 1fr) auto; gap: 0 10px;
  margin-bottom: 5px; font-size: 12.5px }
/* The end of a name tells most, so it is the start that gets cut. */
.worst a { direction: rtl; text-align: left; white-space: nowrap; overflow: hidden;
  text-overflow: ellipsis }
.worst .bar { grid-column: 1 / 3 }
svg { display: block; width: 100% }
svg text { fill: var(--soft); font-size: 12px }
rect { fill: var(--c) }
rect:hover { fill: var(--ink) }
path.grid { stroke: var(--line) }
path.level { stroke: var(--ink); stroke-dasharray: 5 4; pointer-events: none }
text.level { fill: var(--ink); stroke: var(--card); stroke-width: 3; paint-order: stroke }
@media (max-width: 960px) {
  .chart { display: block }
  section { overflow-x: auto }
  svg { min-width: 600px }
}
)";

}  // namespace rt::converter::report
