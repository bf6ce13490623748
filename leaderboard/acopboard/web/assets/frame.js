// Synchronizes the variant and region between the URL and the Compare tab's sandboxed iframe.
{
  const MESSAGE_TYPE = "acopbench:view";
  const getFrame = () => document.querySelector("#comparison iframe");
  let frameRegion;

  function sendRegionToFrame({ region = null }) {
    if (region !== frameRegion) getFrame()?.contentWindow.postMessage({ type: MESSAGE_TYPE, region: (frameRegion = region) }, "*");
  }

  acop.renderers.push(sendRegionToFrame);
  document.addEventListener(
    "load",
    ({ target }) => {
      if (target !== getFrame()) return;
      frameRegion = null;
      sendRegionToFrame(acop.getView());
    },
    true,
  );
  addEventListener("message", ({ source, data }) => {
    if (!source || source !== getFrame()?.contentWindow || data?.type !== MESSAGE_TYPE) return;
    acop.updateView({ variant: data.variant, region: (frameRegion = data.region ?? null) });
  });
}
