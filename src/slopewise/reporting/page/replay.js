for (const replay of document.querySelectorAll(".replay")) {
  const slider = replay.querySelector("input");
  const button = replay.querySelector("button");
  const parts = [...replay.querySelectorAll("[data-frames]")].map(
    (part) => [part, JSON.parse(part.dataset.frames)]
  );
  let timer = null;

  const show = (frame) => {
    slider.value = frame;
    for (const [part, frames] of parts) {
      if (part instanceof SVGElement) part.setAttribute("d", frames[frame]);
      else part.textContent = frames[frame];
    }
    slider.setAttribute("aria-valuetext", replay.querySelector(".state").textContent);
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const advance = () => {
    show(slider.valueAsNumber + 1);
    if (slider.value === slider.max) pause();
  };
  const play = () => {
    if (slider.value === slider.max) show(0);
    timer = setInterval(advance, Math.min(8000 / slider.max, 500));
    button.textContent = "Pause";
  };

  button.addEventListener("click", () => (timer === null ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  show(slider.valueAsNumber);
  replay.querySelector(".controls").hidden = false;
}
