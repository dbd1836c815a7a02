id: errand
title: One errand
summary: Every role and every kind of event.
mock: true
durationMs: 6000
agents:
  - {id: operator, label: Operator, role: operator, seat: operator, lane: 0}
  - {id: main, label: Main, role: main, seat: desk/main, lane: 1}
  - {id: scout, label: Scout, role: task, parent: main, seat: desk/main/scout, lane: 2}
  - {id: advisor, label: Advisor, role: advisor, seat: desk/main, lane: 3}
events:
  - {id: e1, t: 0, kind: seat.start, actor: main, label: Open the seat}
  - {id: e2, t: 0, kind: agent.start, actor: main, label: Read the request, detail: It is short.}
  - {id: e3, t: 1000, kind: agent.spawn, actor: main, target: scout, label: Find the config}
  - {id: e4, t: 1200, kind: agent.start, actor: scout, label: Search}
  - {id: e5, t: 1500, kind: agent.block, wait: true, actor: main, label: Wait}
  - {id: e6, t: 2000, kind: advisor.span, actor: advisor, target: main, durationMs: 2000, label: Review}
  - {id: e7, t: 2500, kind: agent.block, actor: scout, label: No access}
  - {id: e8, t: 3000, kind: hub.message, actor: scout, target: main, label: Which folder}
  - {id: e9, t: 3500, kind: agent.unblock, actor: scout, label: Go on}
  - {id: e10, t: 4000, kind: agent.result, final: true, actor: scout, target: main, label: Found it}
  - {id: e11, t: 5000, kind: signal, actor: main, target: operator, label: Wake up}
  - {id: e12, t: 5500, kind: receipt.readback, actor: operator, label: Read it back}
