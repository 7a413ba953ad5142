#import "common.typ": *
#show: report.with("Patient outlook")

#one-page({
  answer(data.headline)
  for warning in data.warnings { caution(warning) }
  if data.figure != none {
    v(4pt)
    grid(
      columns: (1fr, 122pt),
      column-gutter: 16pt,
      drawing(data.figure, width: 100%),
      {
        text(weight: "semibold")[At #data.horizon]
        block(above: 7pt, below: 8pt, drawing(data.icons, width: 100%))
        key(data.people)
      },
    )
    small(data.caption)
    if data.comparison != none {
      heading[What if]
      data.comparison
    }
    heading[Chances over time, with 95% ranges]
    ruled(data.table, padding: 3.4pt)
    if data.why != none {
      heading[Why this outlook?]
      data.why.summary
      align(center, drawing(data.why.figure, width: 100%, height: 136pt, fit: "contain"))
      par(leading: 0.5em, small(data.why.caption))
    }
  }
  values-used()
  about-model()
})
