#import "common.typ": *
#let running = context if counter(page).get().first() > 1 { small[#data.patient #h(1fr) #data.study] }
#show: report.with("Model report", margin: (x: (210mm - 480pt) / 2, top: 21mm, bottom: 21mm), header: running, numbered: true)

#set text(9.5pt, lang: "en")
#set par(leading: 0.62em, spacing: 1em)
#set heading(numbering: "1.1")
#show heading: it => block(
  above: if it.level == 1 { 2em } else { 1.5em },
  below: 0.85em,
  sticky: true,
  text(if it.level == 1 { 13.5pt } else { 10.5pt }, weight: "semibold", {
    if it.numbering != none { text(brand, counter(heading).display()) + h(0.6em) }
    it.body
  }),
)
#set list(spacing: 0.95em)
#show outline.entry: set block(above: 0.52em)
#show outline.entry.where(level: 1): set block(above: 0.8em)
#show outline.entry.where(level: 1): set text(weight: "semibold")
#set outline.entry(fill: none)

#let captioned(name, title) = {
  counter(name).step()
  text(9pt, weight: "semibold")[#text(brand)[#name #context counter(name).display().] #title]
}
#let note(words) = if words != "" { block(above: 0.7em, par(leading: 0.5em, text(8pt, muted, words))) }
#let listed(widths, rows, size: 8pt, padding: 3.6pt) = text(size, table(
  columns: widths.map(width => width * 1fr),
  inset: (left: 0pt, right: 6pt, y: padding),
  align: (_, y) => if y == 0 { bottom } else { top },
  stroke: (_, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.4pt + rule }),
  table.header(..rows.first().map(name => text(weight: "semibold", name))),
  ..rows.slice(1).flatten().map(cell => table.cell(breakable: false, cell)),
))
// At its own size, so that the type is the same in every figure, unless it does not fit.
#let fitted(svg) = layout(space => {
  let size = measure(drawing(svg))
  drawing(svg, width: size.width * calc.min(1, space.width / size.width, 590pt / size.height))
})
#let place-of(key) = context {
  let at = locate(label(key))
  link(at, box[#numbering("1.1", ..counter(heading).at(at)) (p. #at.page())])
}

#let kinds = (
  section: it => [#heading(level: it.level, it.title) #label(it.key)],
  paragraph: it => par(if it.lead != "" { text(weight: "semibold", it.lead) + " " } + it.text),
  answer: it => block(width: 100%, fill: pale, inset: 9pt, radius: 4pt, breakable: false, text(weight: "semibold", it.text)),
  bullets: it => list(..it.items),
  cautions: it => for item in it.items { caution(item) },
  figure: it => block(breakable: false, width: 100%, above: 1.5em, below: 1.5em, {
    block(below: 0.9em, captioned("Figure", it.title))
    grid(columns: it.panels.map(_ => 1fr), gutter: 16pt, align: center + bottom, ..it.panels.map(fitted))
    note(it.note)
  }),
  table: it => block(breakable: it.rows.len() > 12, above: 1.5em, below: 1.5em, {
    block(below: 0.5em, sticky: true, captioned("Table", it.title))
    listed(it.widths, it.rows, size: if it.widths.sum() > 122 { 7.2pt } else { 8pt })
    note(it.note)
  }),
  checklist: it => listed((1, 8.4, 5, 8.2), size: 7.6pt, padding: 3.3pt, (
    ("Item", "Subject", "Section", "Left to the authors"),
    ..it.rows.map(((item, subject, keys, left)) => (item, subject, keys.map(place-of).join(", ", default: [–]), left)),
  )),
)

#for warning in data.warnings { caution(warning) }
#heading(numbering: none, outlined: false)[Summary]
#block(fill: pale, inset: 11pt, radius: 4pt, grid(
  columns: (92pt, 1fr),
  gutter: 10pt,
  ..data.summary.map(((name, words)) => (text(weight: "semibold", name), words)).flatten(),
))
#heading(numbering: none, outlined: false)[Contents]
#layout(space => {
  let contents = text(9pt, outline(title: none, indent: 14pt))
  block(height: measure(contents, width: space.width / 2).height / 2 + 26pt, columns(2, gutter: 30pt, contents))
})
#if data.absent.len() > 0 {
  v(8pt)
  note("Not in this report yet: " + data.absent.map(((page, what)) => what + " (" + page + " page)").join("; ") + ".")
}
#pagebreak()
// The words that open a section stay with what they introduce.
#for (at, each) in data.blocks.enumerate() {
  let around = (at - 1, at + 1).map(other => data.blocks.at(other, default: each).kind)
  let opens = around.first() == "section" and (each.kind == "answer" or each.kind == "paragraph" and around.last() in ("figure", "table"))
  if opens { block(sticky: true, kinds.at(each.kind)(each)) } else { kinds.at(each.kind)(each) }
}
