// Play, pause, step and scrub. While one step is being fetched, only the latest wish is remembered.

import { $, showError } from "./dom.js";

export class Player {
  total = 0;
  position = 0;

  /** `show(step, isJump)` draws a step. */
  constructor(show) {
    this.show = show;
    const moves = { first: () => 0, back: () => this.position - 1, forward: () => this.position + 1, last: () => this.total };
    for (const [id, where] of Object.entries(moves)) $(`#${id}`).onclick = () => this.stopAt(where());
    $("#scrubber").oninput = (event) => this.stopAt(event.target.valueAsNumber);
    $("#play").onclick = () => (this.frame ? this.pause() : this.play());
  }

  reset(total, position) {
    $("#scrubber").max = this.total = total;
    for (const control of $("#player").children) control.disabled = !total;
    return this.stopAt(position);
  }

  stopAt(position) {
    this.pause();
    return this.go(position);
  }

  async go(position) {
    const next = Math.max(0, Math.min(this.total, position));
    this.wish = [next, Math.abs(next - this.position) > 30];
    $("#scrubber").value = this.position = next;
    if (this.busy) return;
    this.busy = true;
    for (let wish; (wish = this.wish); ) {
      this.wish = null;
      await this.show(...wish).catch((error) => {
        this.pause();
        showError(error);
      });
    }
    this.busy = false;
  }

  play() {
    if (this.position === this.total) this.go(0);
    let [exact, before] = [this.position, performance.now()];
    const tick = (now) => {
      const speed = $("#speed").value;
      exact += (Math.max(0, now - before) / 1000) * (speed === "whole" ? this.total / 10 : Number(speed));
      before = now;
      if (Math.floor(exact) > this.position) this.go(Math.floor(exact));
      if (this.position === this.total) this.pause();
      else this.frame = requestAnimationFrame(tick);
    };
    this.frame = requestAnimationFrame(tick);
    $("#play").textContent = "Pause";
    $("#update").ariaLive = "off";
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    $("#play").textContent = "Play";
    $("#update").ariaLive = "polite";
  }
}
