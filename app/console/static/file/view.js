export const fileView = () => null;
