package plot

import (
	"image/color"
	"io"
	"math"
	"strings"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A Format is a picture's media type.
type Format string

// The formats.
const (
	SVG Format = "image/svg+xml"
	PNG Format = "image/png"
)

// WriteBytes bounds the memory that Write needs.
const WriteBytes = 24 << 20

const (
	width, height vg.Length = 640, 400
	margin        vg.Length = 14
	pngDPI                  = 144
	// mostDots is the number of points past which dots would merge.
	mostDots = 200
)

var (
	ink  = color.Gray{Y: 0x30}
	rule = color.Gray{Y: 0xe4}
	// Okabe and Ito's colours, which stay distinct with colour blindness.
	palette = []color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x00, 0x00, 0x00, 0xff}, {0x99, 0x99, 0x99, 0xff},
	}
	// dashes tell apart the series that share a colour.
	dashes = [mostBands / mostColumns][]vg.Length{nil, {6, 3}, {1.5, 2.5}}
)

// Write writes the figure to w. The values that it was made from must be finite.
func (f Figure) Write(w io.Writer, format Format) error {
	var canvas vg.CanvasWriterTo
	if format == PNG {
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(pngDPI))}
	} else {
		canvas = vgsvg.New(width, height)
	}
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	page = draw.Crop(page, margin, -margin, margin, -margin)

	f.fitAxes()
	p := f.frame()
	legend := gonum.NewLegend()
	legend.Top, legend.Left, legend.ThumbnailWidth, legend.Padding, legend.YOffs = true, true, 18, 3, -26
	legend.TextStyle.Font, legend.TextStyle.Color = sans(10), ink
	for i, s := range f.series {
		t := trace{Figure: &f, points: s.points, line: draw.LineStyle{Color: palette[i%len(palette)], Width: 1.5, Dashes: dashes[i/len(palette)]}}
		p.Add(t)
		if label := s.label(format); label != "" {
			legend.Add(label, t)
		}
	}
	if room := legend.Rectangle(page).Size().X; room > 0 {
		legend.Draw(draw.Crop(page, page.Size().X-room, 0, 0, 0))
		page = draw.Crop(page, 0, -room-margin, 0, 0)
	}
	p.Draw(page)
	if format == PNG {
		_, err := canvas.WriteTo(w)
		return err
	}
	var svg strings.Builder
	_, _ = canvas.WriteTo(&svg) // A builder takes every write.
	_, err := fallbackFonts.WriteString(w, svg.String())
	return err
}

// label returns the series' entry in the legend. An SVG viewer has fonts of its
// own, but a PNG would leave out the letters that ours lacks, such as Chinese.
func (s series) label(format Format) string {
	face := font.DefaultCache.Lookup(sans(10), 10).Face
	lacking := func(r rune) bool {
		glyph, err := face.GlyphIndex(nil, r)
		return glyph == 0 || err != nil
	}
	if s.name == "" || format == PNG && strings.ContainsFunc(s.name, lacking) {
		return s.number
	}
	return s.name
}

// A viewer without Liberation Sans would use a serif. Arial has the same widths.
var fallbackFonts = strings.NewReplacer(`style="font-family:Liberation Sans;`, `style="font-family:Liberation Sans,Arial,sans-serif;`)

// fitAxes spans every point, and zero on the vertical axis.
func (f *Figure) fitAxes() {
	left, right, bottom, top := math.Inf(1), math.Inf(-1), 0.0, 0.0
	for _, s := range f.series {
		for _, p := range s.points {
			left, right, bottom, top = min(left, p.x), max(right, p.x), min(bottom, p.y), max(top, p.y)
		}
	}
	if left > right {
		left, right = 0, 0
	}
	f.x.fit(left, right)
	f.y.fit(bottom, top)
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// frame returns a plot with the title, axes and grid, and no data.
func (f *Figure) frame() *gonum.Plot {
	p := gonum.New()
	p.BackgroundColor = nil
	p.Title.Text, p.Title.Padding = f.title, 12
	p.Title.TextStyle.Font, p.Title.TextStyle.Color = sans(14), ink
	f.x.configure(&p.X)
	f.y.configure(&p.Y)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = rule, rule
	grid.Vertical.Width, grid.Horizontal.Width = 0.5, 0.5
	p.Add(grid)
	return p
}

func (a *axis) configure(drawn *gonum.Axis) {
	drawn.Min, drawn.Max, drawn.Tick.Marker = a.min, a.max, a
	drawn.Label.Text, drawn.Label.Padding = a.caption(), 6
	drawn.Label.TextStyle.Font, drawn.Tick.Label.Font = sans(11), sans(10)
	drawn.Label.TextStyle.Color, drawn.Tick.Label.Color, drawn.Color, drawn.Tick.Color = ink, ink, ink, ink
	drawn.Tick.Length = 4
}

// A trace draws one series.
type trace struct {
	*Figure
	points []point
	line   draw.LineStyle
}

func (t trace) Plot(c draw.Canvas, p *gonum.Plot) {
	toX, toY := p.Transforms(&c)
	places := make([]vg.Point, len(t.points))
	for i, p := range t.points {
		places[i] = vg.Point{X: toX(t.x.units(p.x)), Y: toY(t.y.units(p.y))}
	}
	switch t.style {
	case curves:
		c.StrokeLines(t.line, places)
	case stems:
		var path vg.Path
		for _, place := range places {
			path.Move(vg.Point{X: place.X, Y: toY(0)})
			path.Line(place)
		}
		c.SetLineStyle(draw.LineStyle{Color: t.line.Color, Width: 1})
		c.Stroke(path)
	}
	if len(places) == 1 || t.style != curves && len(places) <= mostDots {
		for _, place := range places {
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: t.line.Color, Radius: 2.2, Shape: draw.CircleGlyph{}}, place)
		}
	}
}

func (t trace) Thumbnail(c *draw.Canvas) {
	c.StrokeLine2(t.line, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
}
