#import "common.typ": *
#show: report.with("Your treatment options")

#let hundred(option) = (
  text(weight: "semibold", option.title),
  if option.icons == none {
    block(width: 100%, height: 112pt, fill: pale, radius: 4pt, inset: 9pt, align(center + horizon)[
      These records cannot say how you would do with this option.
    ])
  } else { drawing(option.icons, width: 96pt) },
  if option.icons != none { key(option.people) },
)

#one-page({
  set text(10pt)
  answer(data.headline + if data.qualified != "" { block(above: 8pt, text(10pt, weight: "regular", data.qualified)) })
  for warning in data.warnings { caution(warning) }
  grid(
    columns: (214pt, 1fr),
    column-gutter: 14pt,
    {
      heading[100 people like you, at #data.when]
      set text(9pt)
      let (first, second) = data.arrays.map(hundred)
      grid(columns: (1fr, 1fr), column-gutter: 12pt, row-gutter: 7pt, ..first.zip(second).flatten())
    },
    if data.figure != none {
      heading[Over time]
      drawing(data.figure, width: 100%)
    },
  )
  if data.benefit != "" { par(data.benefit) }
  text(9pt, ruled(data.table))
  small(data.caption)
  heading[Where these numbers come from]
  data.source
  heading[What this page does not tell you]
  data.limits
  set text(9pt)
  if data.values.len() > 0 { values-used() }
  if data.remarks != "" { par(small[For your doctor: #data.remarks]) }
})
