writeHeader();
const map = new MapView();
const panel = new Panel(map);
if (data.timeline) new Timeline(data.timeline, panel);
