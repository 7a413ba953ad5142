// The look that all reports share. Content arrives as JSON, so users' text is never read as markup.
#let data = json(bytes(sys.inputs.content))
#let (ink, muted, rule, brand, pale) = ("#1B2A3A", "#5F6F80", "#D9E0E7", "#0072B2", "#EEF5FA").map(rgb)

#let report(title, body, margin: (x: 17mm, top: 15mm, bottom: 18mm), header: none, numbered: false) = {
  set document(title: title)
  set text(font: ("Inter", "WenQuanYi Micro Hei", "DejaVu Sans"), size: 9pt, fill: ink)
  // Inter would otherwise join `->` and `<=` in users' text into arrows.
  set text(features: (calt: 0))
  let number = if numbered { h(1fr) + context [Page #counter(page).display("1 of 1", both: true)] }
  set page(paper: "a4", margin: margin, header: header, footer: text(7.5pt, muted, data.disclaimer + number))
  set par(spacing: 0.9em)
  show heading: it => block(above: 1.3em, below: 0.7em, text(10.5pt, weight: "semibold", it.body))
  grid(
    columns: (1fr, auto),
    align: (left, right),
    row-gutter: 8pt,
    text(19pt, weight: "semibold", title), image("../logo.svg", height: 20pt),
    text(muted)[#text(ink, weight: "semibold", data.patient) · #data.study], text(muted, data.date),
  )
  v(-2pt)
  line(length: 100%, stroke: 0.6pt + rule)
  body
}

// Shrinks its content, if it must, to what is left of the page. It is set wider first, so that it still fills the width.
#let one-page(body) = block(height: 1fr, layout(space => {
  let widened(factor) = block(width: space.width / factor, body)
  let fits(factor) = factor * measure(widened(factor)).height <= space.height
  let wanted = range(100, 60, step: -4).map(each => each / 100).find(each => each < 0.65 or fits(each))
  let content = widened(wanted)
  let factor = calc.min(wanted, space.height / measure(content).height)
  scale(factor * 100%, origin: top + left, reflow: true, content)
}))

#let small(body) = text(7.5pt, muted, body)
#let answer(body) = block(width: 100%, fill: pale, inset: 11pt, radius: 4pt, text(12.5pt, weight: "semibold", body))
#let caution(body) = block(width: 100%, fill: rgb("#FFF5E0"), inset: 7pt, radius: 4pt, text(8.5pt, body))
#let drawing(svg, ..options) = image(bytes(svg), format: "svg", ..options)

#let key(groups) = grid(
  columns: (auto, auto, 1fr),
  gutter: 5pt,
  ..groups.map(((people, colour, label)) => (circle(radius: 3.2pt, fill: rgb(colour)), align(right, strong(people)), label)).flatten(),
)

#let ruled(rows, padding: 4.5pt) = table(
  // In a wide table the first and last columns are the short ones.
  columns: if rows.first().len() > 5 { (0.8fr, ..rows.first().slice(2).map(_ => 1fr), 0.75fr) } else { rows.first().map(_ => 1fr) },
  inset: (x: 4pt, y: padding),
  stroke: (_, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.4pt + rule }),
  table.header(..rows.first().map(name => text(weight: "semibold", name))),
  ..rows.slice(1).flatten(),
)

#let values-used() = {
  heading[Values used]
  grid(
    columns: (1fr,) * data.values_across,
    column-gutter: 16pt,
    inset: (y: 4pt),
    stroke: (bottom: 0.4pt + rule),
    ..data.values.map(((label, value)) => grid(
      columns: (auto, 1fr),
      column-gutter: 8pt,
      inset: 0pt,
      text(muted, label), align(right, text(weight: "semibold", value)),
    )),
  )
  small(data.values_note)
}

#let about-model() = {
  heading[About the model]
  text(8.5pt, data.model)
  for warning in data.model_warnings { par(text(8.5pt, warning)) }
}
