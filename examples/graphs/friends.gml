graph [
  node [
    id 0
    label "Ada"
  ]
  node [
    id 1
    label "Bj&#246;rn"
  ]
  node [
    id 2
    label "Chlo&#233;"
  ]
  node [
    id 3
    label "Dev"
  ]
  node [
    id 4
    label "Eun Ji"
  ]
  node [
    id 5
    label "Farid"
  ]
  edge [
    source 0
    target 1
    weight 3.0
  ]
  edge [
    source 0
    target 2
    weight 2.5
  ]
  edge [
    source 1
    target 2
    weight 4.0
  ]
  edge [
    source 2
    target 3
    weight 0.5
  ]
  edge [
    source 3
    target 4
    weight 5.0
  ]
  edge [
    source 3
    target 5
    weight 1.5
  ]
  edge [
    source 4
    target 5
    weight 2.0
  ]
]
