/** The keys of an editor that draws. They are left to a field that is being typed in. */

/** @param {{undo: () => void, redo: () => void, remove: () => void, cancel: () => void, isDrawing: () => boolean}} editor */
export function bindKeys(editor) {
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || (event.target instanceof Element && event.target.matches("input:not([type=range]), textarea, select"))) return;
    const key = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
    if (key === "ctrl+z") editor.undo();
    else if (key === "ctrl+y" || key === "ctrl+shift+z") editor.redo();
    else if (key === "delete" || (key === "backspace" && editor.isDrawing())) editor.remove();
    else if (key === "escape") editor.cancel();
    else return;
    event.preventDefault();
  });
}
